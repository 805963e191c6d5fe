"""One module per page, each with `render_page`. `views.registry` lists them."""
