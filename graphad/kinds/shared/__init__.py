"""What several kinds share: recipes, explanations and drawing."""
