"""The offline HTML pages, and their charts."""
