#!/usr/bin/env node
// Imports run in order. The check goes first, as a wrong Node crashes while it loads the rest.
import './check-node';
import { run } from './cli/program';

void run(process.argv.slice(2));
