"""The learned ranker: its features, its trees and its file."""
