"""What pytest loads. It imports the rest only once an option is used."""
