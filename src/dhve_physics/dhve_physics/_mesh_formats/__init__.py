"""One reader for each mesh format. Each measures its file, and checks that it is whole, first."""
