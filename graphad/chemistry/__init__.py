"""A chemist's jobs: picking compounds, and comparing libraries."""
