import { AllJobsService } from './all-jobs.service';
import { AttachedJobsService } from './attached-jobs.service';
import { DetachedJobsService } from './detached/detached-jobs.service';
import { JobHostService } from './detached/job-host.service';
import { JobRecordStore } from './detached/job-record.store';
import { JobsService } from './jobs.service';
import { JobsTools } from './jobs.tools';

export const jobProviders = [
  JobRecordStore,
  JobHostService,
  DetachedJobsService,
  AttachedJobsService,
  JobsService,
  AllJobsService,
  JobsTools,
];
