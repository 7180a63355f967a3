"""The CustomResourceDefinitions, with the rules that the API server enforces by itself."""
