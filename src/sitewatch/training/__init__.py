"""From a recipe and labelled pictures to a model file."""
