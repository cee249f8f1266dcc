"""Small changes whose right verdict under default settings is known, by the kind of cost or result."""
