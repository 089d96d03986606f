#!/usr/bin/env bash
# Renders the Markdown on standard input as GitHub does, into a PNG file.
# Needs python3, npm, chromium and a colour emoji font.
set -euo pipefail
image_path=$(realpath "${1:?usage: screenshot.sh IMAGE.png <REPORT.md}")
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
cd "$temp_directory"
cat >report.md

python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --target python cmarkgfm pillow
export PYTHONPATH=python
tar xzf "$(npm pack --silent github-markdown-css@5.9.0)"

{
  echo '<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="package/github-markdown-light.css">'
  echo '<body style="margin: 0"><article class="markdown-body" style="font-size: 14px; margin: 8px; padding: 16px;'
  echo 'border: 1px solid #d1d9e0; border-radius: 6px">'
  python3 -c 'import cmarkgfm, sys; print(cmarkgfm.github_flavored_markdown_to_html(sys.stdin.read(), cmarkgfm.Options.CMARK_OPT_UNSAFE))' <report.md
} >report.html

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update)
((EUID != 0)) || flags+=(--no-sandbox)
chromium "${flags[@]}" --disable-sync --user-data-dir=profile --hide-scrollbars --window-size=860,4800 \
  --force-device-scale-factor=1.5 --screenshot=page.png "file://$temp_directory/report.html" 2>chromium.log ||
  { cat chromium.log >&2 && exit 1; }

# Crops the blank end of the page, and reduces the palette to keep the file small.
python3 - "$image_path" <<'END'
import sys
from PIL import Image, ImageOps
page = Image.open("page.png").convert("RGB")
bottom = ImageOps.invert(page).getbbox()[3] + 12
page.crop((0, 0, page.width, bottom)).quantize(256, Image.Quantize.MAXCOVERAGE).save(sys.argv[1], optimize=True)
END
