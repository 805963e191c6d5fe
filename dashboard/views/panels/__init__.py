"""Parts of pages, and the blocks that only pages show."""
