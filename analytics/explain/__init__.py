"""The data behind explanations of a preparation step, a split, a pruning decision or one row's prediction."""
