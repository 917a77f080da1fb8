"""Items, their statuses and order, and the store that keeps them."""
