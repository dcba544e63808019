"""The page frame, charts and prose. It knows no pipeline."""
