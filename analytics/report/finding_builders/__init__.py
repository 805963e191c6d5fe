"""The computation of a study's `Findings`: a module for each part."""
