"""The model of learning, with a module for each kind of question and its result."""
