#!/usr/bin/env bash
# Gives the home a model before the service starts: one of $LOG, $ITEMS or both, else of the synthetic shop.
set -euo pipefail

if [[ -z ${LOG:-}${ITEMS:-} ]]; then
  [[ -f $PASBR_HOME/models/current ]] || pasbr demo --train-only --home "$PASBR_HOME"
  exit
fi

# Compose mounts ../clicks.csv where its path leads, through a folder that does not exist.
LOG=${LOG:+$(realpath -m "$LOG")} ITEMS=${ITEMS:+$(realpath -m "$ITEMS")}

# The same files are not trained on again at each start, which would also undo what retraining has learned.
marker=$PASBR_HOME/trained-on
inputs=$({ find ${LOG:+"$LOG"} ${ITEMS:+"$ITEMS"} -type f -exec cksum {} + | sort; echo "${TRAIN_OPTIONS:-}"; } | cksum)
[[ -f $marker && $(<"$marker") == "$inputs" ]] && exit

# xargs splits the options as a shell would, quotes included, and runs nothing that is in them.
if xargs pasbr train ${LOG:+"$LOG"} ${ITEMS:+--items "$ITEMS"} <<<"${TRAIN_OPTIONS:-}"; then
  echo "$inputs" >"$marker"
elif [[ -f $marker ]]; then
  echo "The new files gave no live model, so the earlier one serves on." >&2
else
  exit 1
fi
