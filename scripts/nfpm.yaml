# The Debian package. release.sh runs nfpm in the directory of a Linux archive.
# Debian has an unrelated "logtool", which apt would take for an upgrade of ours.
name: kafka-logtool
conflicts: [logtool]
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: ${MAINTAINER}
description: |
  inspect and repair Apache Kafka's segment files offline
  Verifies, repairs, dumps and appends to a broker's log directory,
  without a JVM. What a repair removes can be put back.
contents:
  - src: logtool
    dst: /usr/bin/logtool
  - src: logtool.1.gz
    dst: /usr/share/man/man1/logtool.1.gz
  - src: completions/logtool.bash
    dst: /usr/share/bash-completion/completions/logtool
  - src: completions/logtool.zsh
    dst: /usr/share/zsh/vendor-completions/_logtool
  - src: completions/logtool.fish
    dst: /usr/share/fish/vendor_completions.d/logtool.fish
  - src: THIRD-PARTY-NOTICES.txt
    dst: /usr/share/doc/kafka-logtool/copyright
  - src: README.md
    dst: /usr/share/doc/kafka-logtool/README.md
  - src: docs
    dst: /usr/share/doc/kafka-logtool/docs
    type: tree
