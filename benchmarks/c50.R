# Fits R's C50 to a table saved by benchmarks/reference.py, and writes its times, size and predictions.
# Usage: Rscript c50.R FOLDER. The folder holds job.R (settings), train.csv and test.csv.
library(C50)
setwd(commandArgs(trailingOnly = TRUE)[1])
source("job.R")

read <- function(path) {
  frame <- read.csv(path, colClasses = "numeric")
  for (name in intersect(names(category_counts), names(frame))) {
    codes <- seq_len(category_counts[[name]]) - 1
    frame[[name]] <- factor(frame[[name]], codes, paste0("c", codes), ordered = name %in% ordered_fields)
  }
  frame
}

train <- read("train.csv")
test <- read("test.csv")
if (!is.null(costs)) dimnames(costs) <- rep(list(levels(train$target)), 2)
model <- C5.0(train[names(test)], train$target, trials = trials, rules = rules, weights = train$weight,
              costs = costs, control = control)
predicting <- system.time(predicted <- predict(model, test))[["elapsed"]]
writeLines(model$output, "summary.txt")
writeLines(as.character(c(predicting, model$size[1], as.integer(predicted) - 1)), "result.txt")
