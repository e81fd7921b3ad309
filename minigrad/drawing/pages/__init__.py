"""Web pages. stepper.py fills stepper.html with a picture, stepper.css and stepper.js."""
