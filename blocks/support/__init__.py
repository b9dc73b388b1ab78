"""What every layer needs: errors, argument checks, settings by path and safe file output."""
