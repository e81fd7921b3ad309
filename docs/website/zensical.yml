# The site's settings. __main__.py adds the menu, from the README's table of pages.
site_name: minigrad
site_description: A tiny autograd Tensor with Keras' layers, for learning and teaching
docs_dir: pages
use_directory_urls: false
extra_css: [style.css]
# With a repo_url, or with web fonts, every page would call another server.
theme:
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.prune
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Switch to light mode }
markdown_extensions:
  - attr_list
  - md_in_html
  - tables
  - toc: { permalink: true, toc_depth: 3 }
  - pymdownx.highlight: { anchor_linenums: true, linenums_style: pymdownx-inline }
  - pymdownx.superfences
