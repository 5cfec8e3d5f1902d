"""Learning curves: the parser and its controls, fitted and scored at several training sizes."""
