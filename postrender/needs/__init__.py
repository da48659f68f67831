"""What needs what. Each source of edges is a module, and `graph` calls them all."""
