"""The state of one browser tab: its open analysis, its jobs and its language."""
