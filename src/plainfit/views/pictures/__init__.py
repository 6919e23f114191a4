"""Pictures of models as SVG. Only the charts import matplotlib, and only when one is drawn."""
