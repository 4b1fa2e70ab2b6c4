"""Joins the stages. The command line and the action are thin fronts on it."""
