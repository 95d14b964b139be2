"""What the backend and the add-on share in making videos and exports."""

DISCLAIMER = "Cuspid plans geometry. It is not a medical device and does not predict biology."
