"""Where the home stands now. `status`, `review`, the page, `/health` and the alerts all render this."""
