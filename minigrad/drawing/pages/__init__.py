"""Web pages, each of them one file. Python works out every number; the scripts only show them.

1. page.py joins a page's HTML, styles, scripts and data.
2. shared/ has the controls and styles of every page. Start with controls.js.
3. show.py writes down a row of moments, and stepper.py makes one from each kind of picture.
4. stepping/ has the script that plays them. Start with stepper.js.
5. recorder.py films a view as it changes. stills.py keeps its frames, and filming/ plays them.
6. marking/ has the scripts of an exercise that marks itself.
7. playing/ has the scripts of the playground, in which models train. Start with playground.js.
"""
