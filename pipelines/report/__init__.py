"""From the sums that evaluation jobs return to figures, a table and a page."""
