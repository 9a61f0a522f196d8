"""Turns the lessons into notebooks for Jupyter and Colab."""
