"""Requests, retries and the private server. Nothing here knows a route."""
