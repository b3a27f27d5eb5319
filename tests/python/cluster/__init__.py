"""Stores in PostgreSQL and S3."""
