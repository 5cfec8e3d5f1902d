"""Tables, figures and pages from run directories. Nothing here loads a model."""
