# SPDX-License-Identifier: GPL-2.0-only
name: Stop Wakeline
description: "Uploads the runs that failed; use it with if: always()"
inputs:
  name:
    description: The artifact's name
    default: wakeline
runs:
  using: composite
  steps:
    - shell: bash
      run: wakeline-ci stop
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: wakeline-artifacts
        if-no-files-found: ignore
