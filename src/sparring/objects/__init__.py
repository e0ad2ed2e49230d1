"""Classes, functions and instances can be given directly, wherever `python:FILE:NAME` goes."""
