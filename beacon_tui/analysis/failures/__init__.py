"""Which calls failed, and what fixed them."""
