"""Tables, figures, trees and pages. They draw results, and compute none."""
