"""Clients for the optional models."""
