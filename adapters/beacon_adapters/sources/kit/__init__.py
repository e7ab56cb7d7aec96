"""What all sources share: the contract, the ways of reading a store, and helpers."""
