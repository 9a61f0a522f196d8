"""Keeps the figures in the pages, and the chart, equal to the result files."""
