"""Joins the sessions of one repository into one project."""
