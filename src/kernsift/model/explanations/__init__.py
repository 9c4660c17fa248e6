"""What a model relies on, and why it gives a row its answer. These modules import pandas, so prediction avoids them."""
