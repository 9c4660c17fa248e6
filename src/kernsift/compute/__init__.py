"""Matrix steps: the forms of comparison, and the back ends that evaluate them."""
