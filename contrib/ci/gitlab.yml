# SPDX-License-Identifier: GPL-2.0-only
# GitLab CI: a job that extends .wakeline and sets WAKELINE_ON_LAUNCH uploads the runs that failed.
.wakeline:
  before_script:
    - read -ra options <<<"$WAKELINE_OPTIONS" || true
    - wakeline-ci start "$WAKELINE_ON_LAUNCH" "${options[@]}"
  after_script:
    - wakeline-ci stop
  artifacts:
    when: always
    paths:
      - wakeline-artifacts/
