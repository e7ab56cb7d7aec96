"""Results that are kept between runs to save time. Any of them can be worked out again."""
