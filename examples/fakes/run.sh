#!/bin/sh
# Both passes and the closure test, in a copy of this directory that has the events.
set -e
barn run measure.barn --samples measure.yaml -o control.json
barn calc control.json 'rate = (data["control/tight"] - w["control/tight"]).fold()' -o rate.json
barn run apply.barn --samples apply.yaml -o signal.json
barn calc signal.json 'closure = data["signal/pt"] / (w["signal/pt"] + fakes["signal/pt"])' -o closure.json
barn cutflow signal.json
barn plot closure.json
