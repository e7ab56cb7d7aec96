"""Vendors' memory stores, which hold one record for each lesson under an id of their choosing."""
