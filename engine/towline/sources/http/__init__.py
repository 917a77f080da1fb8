"""HTTP and HTTPS, as lenient as a browser."""
