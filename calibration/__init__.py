"""The proving ground: generated problems with known answers, by which error bars are judged."""
