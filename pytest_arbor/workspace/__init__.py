"""Git: the project, its versions, patches and the folders that hold each side."""
